"""One plugin for every example in Python. The CompositeController's annotation picks the hook."""

from functools import partial

from tributary import Json, metacontroller
from tributary.reconcile import Input, Output

from served import post


def reconcile(config: Json, given: Input) -> Output:
    controller = config["controller"]
    module = controller["metadata"]["annotations"]["module"]
    hooks = {
        name: partial(post, module, "/" + hook["webhook"]["url"].rpartition("/")[2])
        for name, hook in controller["spec"]["hooks"].items()
    }
    _, adapted = metacontroller.adapt(**hooks)
    return adapted(config, given)
