uniform mat4 clip_from_mesh;
in vec3 position;

void main() {
    gl_Position = clip_from_mesh * vec4(position, 1.0);
}
