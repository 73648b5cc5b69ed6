"""From a CAD file to resting poses, symmetries and grasps. Only teaching imports this."""
