"""What every other package shares: poses, the camera model, configuration, bundles, protocols."""
