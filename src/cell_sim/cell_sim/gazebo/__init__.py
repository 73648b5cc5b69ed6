"""The simulated cell in Gazebo Harmonic. docs/gazebo.md has the design."""
