"""Prints the CPU time of one piece of work for `solving`, in whichever release is on the path."""

import json
import sys
import time

import rmlang

work, subject = sys.argv[1:]
if work == "gain":
    model = rmlang.load(subject).compile()
    began = time.process_time()
    answer = model.gain
else:
    rmlang.learn("riverswim", steps=1, runs=1, jobs=1)
    began = time.process_time()
    results = rmlang.learn("riverswim", steps=1, runs=1, jobs=1, sweep={"N": subject})
    answer = len(results.summary()["settings"])
print(json.dumps([time.process_time() - began, answer]))
