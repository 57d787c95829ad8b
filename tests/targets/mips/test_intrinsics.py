"""Every llvm.mips intrinsic does under qemu what a model of its instruction does."""
import re
import shutil
from pathlib import Path
from random import Random

import dsp_model
import msa_model
import pytest
from mips_tools import VARIANTS
from support import run
from support.cases import check_on_qemu, draw_rows


@pytest.mark.parametrize(("model", "rows", "order", "names"), [
    (msa_model, 10, "little", "msa msa-o32"),
    (msa_model, 10, "big", "msa-big-endian msa-o32-big-endian"),
    (dsp_model, 40, "little", "dsp dsp-n64"),
    (dsp_model, 40, "big", "dspr2-big-endian dsp-n64-big-endian"),
], ids=["msa-little", "msa-big", "dsp-little", "dsp-big"])
def test_results_are_the_models(tmp_path, model, rows, order, names):
    rng = Random(order)
    drawn = [(case, draw_rows(rng, case, order, rows)) for case in model.cases(order)]
    for name in names.split():
        check_on_qemu(tmp_path, drawn, order, VARIANTS[name])


def test_each_intrinsic_has_a_model():
    """LLVM's library has the list, among its strings."""
    library = Path(re.search(r"libLLVM\S* => (\S+)", run("ldd", shutil.which("llc-22")).stdout)[1])
    known = {name.decode() for name in re.findall(rb"llvm\.mips\.[\w.]+", library.read_bytes())}
    modelled = {name for model in (msa_model, dsp_model) for case in model.cases("little")
                for name in re.findall(r"llvm\.mips\.[\w.]+", case.body)}
    assert len(known) > 600
    assert sorted(known ^ modelled) == []
