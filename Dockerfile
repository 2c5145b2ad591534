# pymetis publishes no wheel for Linux on Arm, so the packages are installed where there is a compiler.
FROM python:3.14 AS build

COPY pyproject.toml README.md LICENSE /src/
COPY client /src/client
COPY worker /src/worker
COPY service /src/service
RUN python -m venv /opt/qroute && /opt/qroute/bin/pip install --no-cache-dir /src

FROM python:3.14-slim

# pyosmium's wheel links to the system's libexpat, which the slim image may lack.
RUN apt-get update && apt-get install -y --no-install-recommends libexpat1 && rm -rf /var/lib/apt/lists/*
RUN useradd --create-home --uid 10001 qroute
COPY --from=build /opt/qroute /opt/qroute
ENV PATH=/opt/qroute/bin:$PATH

USER 10001
WORKDIR /home/qroute
ENV NUMBA_CACHE_DIR=/home/qroute/kernels
# Compile the kernels now, so that a new container takes its first job sooner.
RUN python -c "from qroute_worker.runtime.worker import load_all_kernels; load_all_kernels()"

ENTRYPOINT ["qroute"]
CMD ["worker"]
