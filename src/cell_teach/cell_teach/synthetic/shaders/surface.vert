#version 330
uniform mat4 clip_from_world;
uniform mat4 world_from_mesh;
in vec3 position;
out vec3 point;

void main() {
    vec4 in_world = world_from_mesh * vec4(position, 1.0);
    point = in_world.xyz;
    gl_Position = clip_from_world * in_world;
}
