import subprocess
from pathlib import Path

import pytest

import tracked_harness as th
from tests.support.signed import new_key
from tests.support.tables import artifacts


def test_a_signed_study_and_its_export_verify_and_an_unsigned_one_fails(cli, study):
    for source in (study.run_id, th.export(study.run_id)):
        shown = cli("verify", source, "--signers", "signers").stdout
        assert "Simplest. [signed by author@example.com]" in shown and "rewrite" not in shown
    assert "nobody has signed it" in cli("verify", study.other, "--signers", "signers", status=1).stdout


def test_the_gate_can_demand_signatures_for_the_choice_that_it_passes(cli, study):
    assert th.gate(study.run_id, signers="signers")
    assert (
        "2 signers must sign" in cli("gate", study.run_id, "--signers", "signers", "--min-signers", 2, status=1).stdout
    )
    th.decide(study.run_id, "tree", "Rules are easier to explain.", sign="validator")
    refused = th.gate(study.run_id, signers="signers")
    assert not refused and refused.reason == "the signed choice is 'tree', and not 'linear'."


def test_ssh_keygen_alone_accepts_the_signature(study):
    (decision,) = artifacts(study.client, study.run_id).glob("decisions/*.json")
    check = ["ssh-keygen", "-Y", "verify", "-f", "signers", "-I", "author@example.com", "-n", "tracked-harness"]
    subprocess.run([*check, "-s", f"{decision}.sig"], input=decision.read_bytes(), check=True)
    assert study.seal in decision.read_text()


def test_each_signer_counts_once_and_only_for_their_latest_choice(cli, study):
    export = iter(f"{number}.zip" for number in range(9))

    def outcome():
        return th.verify(th.export(study.run_id, next(export)), signers="signers", min_signers=2)

    with Path("signers").open("a") as signers:
        signers.write(new_key("laptop").replace("laptop@", "author@"))
    cli("decide", study.run_id, "--choose", "linear", "--sign", "laptop")
    assert "2 signers must sign for 'linear', and so far it has 'author@example.com'" in outcome().problems[0]
    cli("decide", study.run_id, "--choose", "linear", "--sign", "validator")
    assert (both := outcome()) and both.signers == ("author@example.com", "validator@example.com")
    cli("decide", study.run_id, "--choose", "tree", "--reason", "Second thoughts.", "--sign", "author")
    assert "must sign for 'tree'" in outcome().problems[0]
    assert "this model is 'linear'" in th.verify("models:/churn/1", signers="signers").problems[0]


@pytest.mark.parametrize(
    ("options", "is_allowed"),
    [
        ('namespaces="git,tracked-harness"', True),
        ('namespaces="git"', False),
        ('valid-before="20200101"', False),
        ('valid-after="20200101"', True),
    ],
)
def test_the_signers_file_is_read_as_git_reads_it(study, options, is_allowed):
    Path("signers").write_text(f"# The team\n\nauthor@example.com {options} {Path('author.pub').read_text()}")
    assert th.verify(th.export(study.run_id), signers="signers").ok == is_allowed


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_signers_file_saved_on_windows_is_read(study, encoding):
    Path("signers").write_text(Path("signers").read_text(), encoding, newline="\r\n")
    assert th.verify(th.export(study.run_id), signers="signers").signers == ("author@example.com",)


def test_a_bad_key_or_signers_file_is_refused_with_the_remedy(cli, study):
    for key in ("nowhere", "table.csv"):
        assert "private SSH key" in cli("decide", study.run_id, "--choose", "linear", "--sign", key, status=2).stderr
    assert len(th.load(study.run_id).decisions) == 1
    verify = ("verify", study.run_id)
    assert "Check the path" in cli(*verify, "--signers", "nowhere", status=2).stderr
    assert "Check the path" in cli(*verify, "--signers", "", status=2).stderr
    assert "a name and then a public key" in cli(*verify, "--signers", "author.pub", status=2).stderr
    assert "--signers" in cli(*verify, "--min-signers", "2", status=2).stderr
