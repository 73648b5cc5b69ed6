uniform mat4 clip_from_world;
uniform mat4 world_from_mesh;
uniform mat4x3 map_from_world;
uniform mat4x3 texture_axes;
uniform vec3 eye;
in vec3 position;
in vec3 mesh_normal;
// Whatever is linear in the position is worked out here, where it is cheaper than for each pixel.
out vec3 to_eye;
out vec3 world_normal;
out vec3 in_map;
out vec3 in_texture;

void main() {
    vec4 in_world = world_from_mesh * vec4(position, 1.0);
    to_eye = eye - in_world.xyz;
    world_normal = mat3(world_from_mesh) * mesh_normal;
    in_map = map_from_world * in_world;
    in_texture = texture_axes * in_world;
    gl_Position = clip_from_world * in_world;
}
