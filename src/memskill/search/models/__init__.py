"""Local ONNX models. Import from the modules themselves: a hook may import `files` and nothing heavier."""
