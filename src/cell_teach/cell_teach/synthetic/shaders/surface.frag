#version 330
uniform sampler2D pattern;
uniform sampler2DShadow shadow_map;
uniform mat4 light_from_world;
uniform mat4x2 texture_axes;
uniform mat2x3 colours;
uniform mat4x3 ambient;
uniform vec3 eye;
uniform vec3 light_direction;
uniform vec3 light_colour;
uniform vec3 finish;  // gloss, shininess, metal
uniform vec2 shadow;  // depth, softness
in vec3 point;
out vec4 colour;

void main() {
    vec3 to_eye = normalize(eye - point);
    vec3 normal = normalize(cross(dFdy(point), dFdx(point)));
    vec3 base = mix(colours[0], colours[1], texture(pattern, texture_axes * vec4(point, 1.0)).r);

    // Sampled a millimetre off the surface, so that a face does not shade itself.
    vec3 in_map = (light_from_world * vec4(point + 0.001 * normal, 1.0)).xyz * 0.5 + 0.5;
    in_map.z -= 0.001;
    vec3 blur = vec3(shadow.y, 0.5 * shadow.y, 0.0);
    float lit = 0.5 * (texture(shadow_map, in_map + blur) + texture(shadow_map, in_map - blur));
    vec3 direct = light_colour * (1.0 - shadow.x * (1.0 - lit));

    vec3 mirrored = reflect(-to_eye, normal);
    // Metal shows its surroundings: bands of light and dark that move with the reflected ray.
    float surroundings = 1.0 + finish.z * sin(dot(mirrored, 5.0 * light_direction.zxy) + finish.y);
    vec3 diffuse = ambient * vec4(normal, 1.0) + direct * max(dot(normal, light_direction), 0.0);
    float highlight = finish.x * pow(max(dot(mirrored, light_direction), 1e-4), finish.y);
    colour = vec4(base * diffuse * surroundings + direct * highlight, 1.0);
}
