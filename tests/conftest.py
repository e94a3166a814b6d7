import os

# The matrices here are tiny, so BLAS threads only spin. This must come before NumPy is imported.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
