from hypothesis import settings

from tf_dialog.runtime import start_tensorflow

start_tensorflow()
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")
