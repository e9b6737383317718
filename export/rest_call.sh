#!/bin/sh
# Sends rest_request.json to TensorFlow Serving's REST port. Usage: export/rest_call.sh [HOST:PORT]
exec curl --silent --show-error --fail-with-body --max-time 30 \
  --header "Content-Type: application/json" --data "@$(dirname "$0")/rest_request.json" \
  "http://${1:-localhost:8501}/v1/models/tf_dialog:predict"
