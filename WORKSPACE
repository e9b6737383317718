workspace(name = "tf_dialog")
