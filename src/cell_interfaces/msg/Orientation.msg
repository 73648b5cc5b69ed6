vision_msgs/Detection2D detection
Guess[] guesses  # Likeliest first. Empty for an object that is no taught part.
