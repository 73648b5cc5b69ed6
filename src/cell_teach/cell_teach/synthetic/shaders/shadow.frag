
void main() {}
