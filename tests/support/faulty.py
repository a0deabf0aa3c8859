import importlib
import itertools
import os
import pkgutil
import signal
import sys
import time

program, function, signal_name, on_call, *sys.argv[1:] = sys.argv[1:]
owner, name = function.rsplit(".", 1)
owner, calls = pkgutil.resolve_name(owner), itertools.count(1)
original = getattr(owner, name)


def sabotaged(*arguments):
    if next(calls) == int(on_call):
        # A hang keeps its connection alive, which a stopped process doesn't.
        time.sleep(1000) if signal_name == "HANG" else os.kill(os.getpid(), getattr(signal, signal_name))
    return original(*arguments)


setattr(owner, name, sabotaged)
importlib.import_module(f"{program}.cli").main()
