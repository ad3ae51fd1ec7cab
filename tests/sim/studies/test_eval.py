import json
import math
import sys

import pytest

import rope_fpga
from rope_fpga.api.format_lists import GROUPS, parse_formats
from tests.scripts.tools import shell
from tests.sim.studies.models import tiny

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture
def folder(tmp_path):
    return saved(tiny(), tmp_path / "tiny")


def saved(model, path):
    """With a tokenizer whose tokens are ASCII characters."""
    model.save_pretrained(path)
    from tokenizers import Tokenizer, models
    from transformers import PreTrainedTokenizerFast

    letters = models.BPE({chr(32 + n): n for n in range(96)}, [], unk_token=" ")
    PreTrainedTokenizerFast(tokenizer_object=Tokenizer(letters)).save_pretrained(path)
    return path


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_formats_are_options_or_groups():
    assert parse_formats("angles=table, angle-bits=9") == {
        "angles=table, angle-bits=9": {"angles": "table", "angle_bits": 9}
    }
    assert list(parse_formats(["data", "data=bf16"])) == GROUPS["data"]
    assert {"data=bf16", "data=int32"} <= set(GROUPS["data"]) and len(GROUPS["outputs"]) == 6
    assert list(parse_formats(["qk-norm,norm-eps=1e-6", "qk-norm=false"]).values()) == [
        {"qk_norm": True, "norm_eps": 1e-6},
        {"qk_norm": False},
    ]
    cores = [rope_fpga.core("smollm2-135m", **each) for each in parse_formats("all").values()]
    assert len({core.config for core in cores}) == len(GROUPS["all"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--model smollm2-135m", "needs a model's weights"),
        ("--model ./missing", "there is no folder"),
        ("--model . --format bf16", "as in data=bf16"),
        ("--model . --format base=10", "cannot read the format"),
        ("--model . --format qk-norm=2", "cannot read the format"),
        ("--model . --calibration sample", "--quantize static"),
        ("--model . --tokens 1", "--tokens"),
    ],
)
def test_bad_requests_need_no_torch(refused, options, cause):
    assert cause in refused(f"eval {options}")


def test_without_torch_the_extra_is_named(refused, monkeypatch):
    for name in [name for name in sys.modules if name.startswith("rope_sim.studies.llm")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "torch", None)
    assert "--extra llm" in refused("eval --model .")
    with pytest.raises(rope_fpga.RopeError, match="llm extra"), rope_fpga.patch(None):
        pass


@pytest.mark.llm
def test_the_command_s_last_words_are_its_result(folder):
    """Triton reports leaks at exit, if Python's last collection is skipped."""
    printed = shell("rope-fpga eval --model . --engine model --tokens 8", folder).stdout
    assert printed.splitlines()[-1].startswith("Every result agreed")


@pytest.mark.llm
def test_scores_agree_with_torch_s_own():
    torch = pytest.importorskip("torch")
    from rope_sim.studies.llm.scoring import score

    torch.manual_seed(0)
    p, ids = torch.randn(129, 7, dtype=torch.float64), torch.randint(7, (1, 129))
    q = p.clone()
    q[:43] = -2 * p[:43]
    found, f = score(p, q, ids), torch.nn.functional
    kl = f.kl_div(q.log_softmax(-1), p.softmax(-1), reduction="none").sum(-1)
    perplexity = math.exp(f.cross_entropy(q[:-1], ids[0, 1:]))
    assert found == pytest.approx((float(kl.mean()), float(kl.max()), 2 / 3, perplexity))


@pytest.mark.llm
def test_the_command_reports_each_format(cli, folder, tmp_path):
    (tmp_path / "text").write_text("Turn each pair by its own angle. " * 2)
    line = "eval -m tiny --text text --engine model --lanes 2 -f data -f angles=table,angle-bits=6"
    status, out, _ = cli(line, "--json")
    assert status == 0
    done = json.loads(out)
    kl = {result["format"]: result["mean_kl"] for result in done["results"]}
    assert (done["tokens"], done["layers"], len(kl)) == (66, 2, 2 + len(GROUPS["data"]))
    assert 0 < kl["lanes=2"] < kl["data=fp16"] < kl["data=bf16"] < kl["data=int8"]
    assert kl["angles=table,angle-bits=6"] > kl["data=bf16"]
    assert {(r["calls"], r["pairs"]) for r in done["results"]} == {(2, 2 * 66 * 3 * 8)}
    assert done["results"][0]["perplexity"] == pytest.approx(done["perplexity"], rel=1e-3)

    out = cli("eval -m tiny/config.json --tokens 10 --engine model").out
    assert "on 10 tokens" in out and "unmodified" in out and "all 2 RoPE layers" in out


@pytest.mark.llm
def test_the_order_of_quantised_outputs(folder):
    done = rope_fpga.evaluate(folder, formats="outputs", data="fp32", engine="model", tokens=256)
    kl = {result.format: result.mean_kl for result in done.results}
    for scale in ("static", "dynamic"):
        names = ("int8", "fp8-e4m3", "fp8-e5m2")
        int8, e4m3, e5m2 = (kl[f"out-data={name},quantize={scale}"] for name in names)
        # A bit less of significand doubles the error, and so about quadruples the divergence.
        assert 100 * kl["data=fp32"] < int8 < e4m3 / 2 < e5m2 / 4
    assert kl["out-data=int8,quantize=dynamic"] < kl["out-data=int8,quantize=static"]
    assert not any(r.saturated for r in done.results if "static" not in r.format)


@pytest.mark.llm
def test_the_calibration_text_sets_the_scales(cli, refused, folder, tmp_path):
    (tmp_path / "text").write_text("Turn each pair by its own angle.")
    (tmp_path / "poor").write_text("aa")
    line = "eval -m tiny --text text --engine model --out-data int8 --quantize static --calibration"
    assert "saturated" not in cli(line, "text").out
    with pytest.warns(UserWarning, match="calibrate on more text"):
        assert "of the 3,072 elements saturated" in cli(line, "poor").out
    assert "check --calibration" in refused(line, "missing")


@pytest.mark.llm
def test_the_norm_and_given_angles(cli, refused, folder, tmp_path):
    saved(tiny("qwen3"), tmp_path / "qwen3")
    line = "eval --engine model --tokens 32 --data fp32 --qk-norm -f angles=input -f qk-norm=false"
    results = json.loads(cli(line, "-m", "qwen3", "--json").out)["results"]
    divergences = {result["mean_kl"] for result in results}
    assert len(divergences) == 3 and all(0 < kl < 1e-7 for kl in divergences)
    assert "does not normalise Q and K" in refused(line, "-m", "tiny")


@pytest.mark.llm
def test_bad_texts_formats_and_models(refused, folder, tmp_path):
    (tmp_path / "empty").write_text("")
    (tmp_path / "binary").write_bytes(b"\xff\xfe\x00")
    line = "eval -m tiny --engine model --tokens 8"
    assert "longer text" in refused(line, "--text", "empty")
    assert "not UTF-8" in refused(line, "--text", "binary")
    assert "cannot read missing" in refused(line, "--text", "missing")
    assert "at most 22,369,621" in refused(line, "--tokens", 10**8)
    edit_config(folder, num_hidden_layers=3)
    assert "lacks 9 of its weights" in refused(line)
    (folder / "model.safetensors").write_bytes(b"cut short")
    assert "cannot load the weights" in refused(line)
    assert "data must be one of" in refused(line, "-f", "data=fp8")
    edit_config(folder, model_type="t5")
    assert "causal language models" in refused(line)


@pytest.mark.llm
def test_a_model_s_own_code_is_never_run(cli, refused, folder, tmp_path):
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    classes = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    edit_config(folder, auto_map=classes)
    assert cli("eval -m tiny --engine model --tokens 8").status == 0
    edit_config(folder, model_type="its_own")
    assert "never run" in refused("eval -m tiny")
    assert not (tmp_path / "ran").exists()


@pytest.mark.llm
def test_the_default_core_does_not_move_smollm2():
    pytest.importorskip("torch")
    done = rope_fpga.evaluate(SMOLLM2)
    [result] = done.results
    assert (done.engine, done.tokens, done.layers, result.calls) == ("cxxrtl", 1024, 30, 30)
    assert result.pairs == 30 * 1024 * (9 + 3) * 32
    assert 0 < result.mean_kl <= 1e-6 and result.top1 > 0.995
