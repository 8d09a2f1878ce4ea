"""Pretrained Transformers models, converted once to ONNX and run without PyTorch.

PyTorch and FAISS each bring an OpenMP runtime, and the two crash one process on macOS. So `towers`,
`int8`, `export` and `gpu`, which import PyTorch, load only in a child process or a build worker.
"""
