uniform sampler2D pattern;
uniform sampler2DShadow shadow_map;
uniform mat4x3 map_from_world;
uniform mat2x3 colours;
uniform mat4x3 ambient;
uniform vec3 light_direction;
uniform vec3 light_colour;
uniform vec3 ground_colour;
uniform vec3 finish;  // gloss, shininess, metal
uniform vec2 shadow;  // depth, softness
in vec3 to_eye;
in vec3 world_normal;
in vec3 in_map;
in vec3 in_texture;
out vec4 colour;

void main() {
#ifdef GROUND
    // Most pixels show the ground, and the compiler drops much of the work for one that is level.
    const vec3 normal = vec3(0.0, 0.0, 1.0);
    const float metal = 0.0;
#else
    vec3 normal = normalize(gl_FrontFacing ? world_normal : -world_normal);
    float metal = finish.z;
#endif
    vec3 base = mix(colours[0], colours[1], textureProj(pattern, in_texture).rgb);

    // Sampled a millimetre off the surface, so that a face does not shade itself.
    vec3 lifted = in_map + mat3(map_from_world) * (0.001 * normal) - vec3(0.0, 0.0, 0.001);
    vec3 blur = vec3(shadow.y, 0.5 * shadow.y, 0.0);
    float lit = 0.5 * (texture(shadow_map, lifted + blur) + texture(shadow_map, lifted - blur));
    vec3 direct = light_colour * (1.0 - shadow.x * (1.0 - lit));

    vec3 mirrored = reflect(-normalize(to_eye), normal);
    // Metal shows its surroundings: the table below, and bands of light and dark above.
    float bands = 1.0 + 0.8 * sin(dot(mirrored, 5.0 * cos(finish.y * vec3(3, 5, 7))) + finish.y);
    vec3 surroundings = mix(ground_colour, vec3(bands), smoothstep(-0.4, 0.1, mirrored.z));
    vec3 diffuse = ambient * vec4(normal, 1.0) + direct * max(dot(normal, light_direction), 0.0);
    float highlight = finish.x * pow(max(dot(mirrored, light_direction), 1e-4), finish.y);
    colour = vec4(base * mix(diffuse, surroundings * (0.5 + 0.5 * diffuse), metal) + direct * highlight, 1.0);
}
