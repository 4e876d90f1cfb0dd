from crosscount.solvers.jit.decorators import inline_kernel


@inline_kernel
def get_increment():
    return 1
