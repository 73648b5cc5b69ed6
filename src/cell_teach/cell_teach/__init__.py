"""Synthetic images, training and export. The only package that uses Ultralytics (AGPL-3.0)."""

import os

# Read when the libraries load: no usage reports, online checks or installs behind the user's back.
os.environ.update(
    YOLO_OFFLINE="true",
    YOLO_AUTOINSTALL="false",
    YOLO_VERBOSE="false",
    HF_HUB_DISABLE_TELEMETRY="1",
)
