# Roll a ball through an S-shaped corridor to a goal.
extends: maze_wall
environment: {id: cell/PointMazeS-v0}
