import gc
import json
import subprocess
import sys

import numpy as np
import pytest
from numba.core import event

from quiredist.jit import inner, kernel

FITS = """
import json, sys
import numpy as np
from numba.core import event, registry
import quiredist as qd

def fit(n, convert, methods=("quire:logistic", "ogl", "ridge", "rfe-svc")):
    rng = np.random.default_rng(n)
    x, y = convert(rng.normal(7, 1, (n, 30))), np.arange(n) % 2
    given = {"groups": [range(20), range(10, 30)], "network": [(0, 1), (2, 3)]}
    for method in methods:
        qd.fit(x, y, method=method, resamples=0, workers=1, progress=False, **given)
    qd.InteractionLasso(workers=1).fit(x, y).predict(x)
    qd.OverlappingGroupLasso(given["groups"], alpha=0.01).fit(x, y)

def frozen(x):
    x.flags.writeable = False
    return x

with event.install_recorder("numba:compile") as compiled:
    fit(20, np.asarray)
    if sys.argv[1] == "others":
        fit(23, np.float32)
        fit(31, lambda x: frozen(np.asfortranarray(x)))
        fit(17, lambda x: np.repeat((100 * x).astype(int), 2, axis=1)[:, ::2])
signatures = {
    f"{name}.{value.__name__}": len(value.signatures)
    for name, module in list(sys.modules.items()) if name.startswith("quiredist.solvers")
    for value in vars(module).values() if isinstance(value, registry.CPUDispatcher)
}
print(json.dumps([len(compiled.buffer), signatures]))
"""


@pytest.mark.slow
def test_a_second_process_and_other_sizes_types_and_layouts_compile_nothing():
    def run(inputs):
        done = subprocess.run([sys.executable, "-c", FITS, inputs], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    _, first = run("one")
    compiled, second = run("others")
    assert compiled == 0
    assert second == first  # or a kernel was loaded that some earlier run had compiled
    assert max(first.values()) == 1


@inner
def doubled(x):
    return 2 * x[0]


def test_an_inner_function_serves_kernels_and_python_and_the_collector_comes_back():
    def outer(x):
        return doubled(x) + 1

    collecting = []

    class Listener(event.Listener):
        def on_start(self, _):
            collecting.append(gc.isenabled())

        on_end = on_start

    compiled = kernel(outer)
    compiled._cache.disable()
    with event.install_listener("numba:compile", Listener()):
        assert compiled(np.ones(1)) == outer(np.ones(1)) == 3
    assert set(collecting) == {False}
    assert gc.isenabled()
