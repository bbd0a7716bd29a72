"""Times runs for `engine`, in whichever release is on the path. Each line read is one request."""

import json
import sys
import time
from functools import cache

import rmlang


@cache
def model_of(spec: str) -> rmlang.Model:
    return rmlang.load(spec).compile()


for line in sys.stdin:
    spec, algorithm, options = json.loads(line)
    model_of(spec).learn(algorithm, **options | {"steps": 1, "runs": 1})
    began = time.process_time()
    model_of(spec).learn(algorithm, jobs=1, **options)
    print(time.process_time() - began, flush=True)
