"""Operators of a language-model server, as a new user would write them, against `profile`'s bound. Times are modelled.

python benchmarks/serving.py [--soc ascend950] [NAME...]
"""

import argparse
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).parents[1]
CALLS = {
    "short_rows": "table=32768,64 i=256",
    "rope": "query=256,32,128 key=256,8,128 cache=32768,128",
    "rope_il": "query=2048,32,128 cache=32768,64",
    "xent": "logits=64,151936",
    "merge_attn": "p_out=256,32,128",
    "gating": "logits=4096,256",
    "conv1d": "x=64,8192",
    "permute": "x=512,7168 order=4096",
    "unpermute": "x=4096,7168 idx=512,8",
    "ln_bwd": "x=2048,4096",
    "gq_int8": "x=2048,7168",
    "add_rms_quant": "x=1024,7168",
    "squeeze_stage": "x=2048,1024",
    "inplace_concat": "q=16384,128",
}


def row(name, soc):
    shapes = [f"--shape={each}" for each in CALLS[name].split()]
    spec = ROOT / "benchmarks" / "serving" / f"{name}.yaml"
    command = [sys.executable, "-m", "ascendgen", "profile", spec, "--json", "--soc", soc, *shapes]
    report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True, cwd=ROOT).stdout)
    time, bound = report["stats"]["estimated_us"], report["bound_us"]
    return f"| {name} | {CALLS[name].replace(',', ' x ')} | {time:.1f} | {bound:.1f} | {time / bound:.2f} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--soc", default="ascend910b")
    parser.add_argument("names", nargs="*")
    options = parser.parse_args()
    print("| Spec | Shapes | Modelled us | Bound | Ratio |\n|---|---|--:|--:|--:|")
    with ThreadPoolExecutor(2) as pool:
        for line in pool.map(lambda name: row(name, options.soc), options.names or CALLS):
            print(line, flush=True)


if __name__ == "__main__":
    main()
