out float depth;

void main() {
    // Clip space's w is the distance along the optical axis, and a fragment carries its inverse.
    depth = 1.0 / gl_FragCoord.w;
}
