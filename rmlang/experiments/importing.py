"""Finding a user's learner by its name, and sending it to a worker."""

import io
import marshal
import os
import pickle
import sys
from importlib import import_module
from pathlib import Path
from types import CodeType

from rmlang.diagnostics import bad_option, did_you_mean, error
from rmlang.learners.compiling.user_code import is_users_module


def import_learner(path: str) -> object:
    """Imports `module:Class`, perhaps from the current folder, or `folder/file.py:Class`."""
    module_name, _, class_name = path.rpartition(":")
    folder, file = Path.cwd(), None
    if module_name.endswith(".py"):
        file = folder / module_name
        folder, module_name = file.parent, file.stem
        if not os.path.isfile(file):  # noqa: PTH113 (Path.is_file can raise)
            raise bad_option(f"{file} is not a file")
        if "." in module_name:
            raise bad_option(f"Python cannot import {file.name}: give it a name with no other dot")
    if not (module_name and class_name) or module_name.startswith("."):
        raise bad_option(f"expected module:Class, not {path!r}")
    sys.path.insert(0, str(folder))
    try:
        module = import_module(module_name)
    except ModuleNotFoundError as missing:
        if not f"{module_name}.".startswith(f"{missing.name}."):
            raise
        message = f"found no module {module_name!r} in {folder} or among the installed ones"
        raise bad_option(message) from None
    finally:
        sys.path.remove(str(folder))
    where = getattr(module, "__file__", None) or module_name
    if file and Path(where).resolve() != file.resolve():
        # Python keeps one module for each name, so the other file's class would run in its place.
        raise bad_option(f"the module {module_name!r} is already {where}, so rename {file}")
    if str(folder) not in sys.path:
        # For the imports that the class makes later; last, so that it hides no library.
        sys.path.append(str(folder))
    if not hasattr(module, class_name):
        hint = did_you_mean(class_name, vars(module))
        raise bad_option(f"{where} has no learner {class_name!r}" + (f"; {hint}" if hint else ""))
    return getattr(module, class_name)


def pickle_for_workers(learner: object, name: str) -> bytes:
    """A pickle that holds the user's own modules by value, since workers may lack the files."""
    import cloudpickle  # type: ignore[import-untyped]

    # cloudpickle's own way with code drops the file's name, and with it the traceback's source.
    reducers = {
        **cloudpickle.Pickler.dispatch_table,
        CodeType: lambda code: (marshal.loads, (marshal.dumps(code),)),
    }
    pickler = type("Pickler", (cloudpickle.Pickler,), {"dispatch_table": reducers})
    pickled = io.BytesIO()
    known = cloudpickle.list_registry_pickle_by_value()
    own = [module for name, module in list(sys.modules.items()) if is_users_module(name)]
    added = {module for module in own if module.__name__ not in known}
    try:
        for module in added:
            cloudpickle.register_pickle_by_value(module)
        pickler(pickled).dump(learner)
        return pickled.getvalue()
    except (TypeError, pickle.PicklingError) as fault:
        hint = "make such objects in `__init__`, and not in the module or the class"
        raise error("cluster", f"{name} cannot be sent to a worker: {fault}", hint=hint) from None
    finally:
        for module in added:
            cloudpickle.unregister_pickle_by_value(module)
