"""How BASS's kernels are compiled."""

from functools import partial

from pytest_vlse.compiled import compiled

# No kernel allocates, so none needs Numba's runtime, which counts references to every array in
# every tuple that is passed on.
kernel = partial(compiled, _nrt=False, no_cfunc_wrapper=True)
# Only for other kernels to call, never Python: unpacking a Python tuple is slow to compile.
inner = kernel(no_cpython_wrapper=True)
