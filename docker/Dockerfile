# From the repository's root: docker build -f docker/Dockerfile --target run -t cell .
FROM ros:jazzy-ros-base AS manifests
COPY src /src
# The layers below are rebuilt only when a dependency changes.
RUN find /src \( -type f -o -type l \) ! -name package.xml -delete

FROM ros:jazzy-ros-base AS dependencies
ARG DEBIAN_FRONTEND=noninteractive
COPY --from=manifests /src /manifests
# The base image's ROS packages are upgraded too: a mix of two Jazzy releases fails at load time.
RUN apt-get update \
    && apt-get upgrade --yes \
    && apt-get install --yes --no-install-recommends \
        g++ libegl-mesa0 libegl1 libgl1 libgl1-mesa-dri python3-dev python3-venv \
    && rosdep update --rosdistro jazzy \
    && rosdep install --from-paths /manifests --ignore-src --default-yes \
    && rm -rf /var/lib/apt/lists/* \
    && usermod --append --groups dialout,video ubuntu \
    && install -d -o ubuntu -g ubuntu /opt/cell /data
USER ubuntu
# Each container would otherwise compile the libraries anew as it starts.
ENV UV_NO_CACHE=1 UV_COMPILE_BYTECODE=1

FROM dependencies AS run
COPY --chown=ubuntu:ubuntu . /opt/cell
RUN /opt/cell/cell setup
WORKDIR /data
ENTRYPOINT ["/opt/cell/cell", "exec"]
CMD ["ros2", "launch", "cell", "bringup.launch.py"]
# On this signal launch lets the arm brake. On SIGTERM it leaves its nodes behind.
STOPSIGNAL SIGINT

FROM run AS dev
RUN /opt/cell/cell setup train learn cluster dev
WORKDIR /opt/cell
CMD ["bash"]
