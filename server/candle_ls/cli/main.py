import sys, json, argparse
from pathlib import Path
from ..analysis.session import Session
from ..analysis.settings import Binding
from ..analysis.rows import rows_of
from ..infer.show import show
def main():
    sys.setrecursionlimit(10000)
    p=argparse.ArgumentParser(); p.add_argument("verb"); p.add_argument("path",type=Path)
    for f in "entry config format".split(): p.add_argument("--"+f)
    p.add_argument("--checkpoint",action="append",default=[])
    a=p.parse_args(); s=Session(None); w=s.workspace_of(a.path,True)
    es=w.entries.named(a.entry) if a.entry else w.entries.declared_in(w.project.modules_under(a.path))
    if a.entry: w.bind(es[0],Binding(a.entry,Path("."),tuple(a.checkpoint),a.config))
    print(json.dumps({"models":[{"entry":r.name,"tensors":[{"key":k,"when":row.when,"shape":row.shape and [d if type(d) is int else show(d) for d in row.shape] or (None if row.shape is None else [])} for row in rows_of(r) for k in row.keys()]} for r in map(w.record,es)]}))
