# Stock TensorFlow Serving on an export:
#   EXPORT_DIR="$PWD/runs/quickstart/export" docker compose --file export/compose.yaml up
services:
  tf_dialog:
    image: tensorflow/serving:2.21.0 # Exports use no op or attribute that this release lacks.
    platform: linux/amd64 # The image is built for no other; an ARM machine emulates it, slowly.
    # An export is only as readable as the data that it was trained on. Root can read it; so can its owner, as in
    # SERVER_USER="$(id -u):$(id -g)".
    user: ${SERVER_USER:-root}
    restart: unless-stopped
    command:
      - --model_config_file=/config/models.config
      - --model_config_file_poll_wait_seconds=10
      - --allow_version_labels_for_unavailable_models
      - --grpc_max_threads=256 # Each waiting call holds one, and the default, four a core, turns a burst away.
      - --enable_batching
      - --enable_per_model_batching_parameters
      - --batching_parameters_file=/config/batching.config
      - --monitoring_config_file=/config/monitoring.config
    ports: # On loopback only, since the server has no authentication.
      - 127.0.0.1:8500:8500 # gRPC
      - 127.0.0.1:8501:8501 # REST and Prometheus
    volumes:
      - ${EXPORT_DIR:?set EXPORT_DIR to the absolute path of an export folder}:/models/tf_dialog:ro
      - .:/config:ro
