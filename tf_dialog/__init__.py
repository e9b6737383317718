"""Small dialogue models, trained on your conversations and served by TensorFlow Serving."""
