# The default pictures, with every object turned at random and dropped.
extends: default
objects: {rotation: {}, height: 0.1}
gravity: {}
