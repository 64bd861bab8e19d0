import subprocess
from datetime import UTC, datetime
from pathlib import Path

import pytest

import tracked_harness as th
from tests.support.signed import new_key
from tests.support.tables import artifacts
from tracked_harness.record.additions.signatures import NotAccepted, Signers, sign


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
    assert th.gate(study.run_id, signers="signers").algorithm == "tree"
    assert "must sign for 'tree'" in th.gate(study.run_id, signers="signers", min_signers=2).reason


def test_a_revoked_signature_fails_until_another_signer_vouches(cli, study):
    demands = ("--signers", "signers", "--revoked", "author.pub")
    for verb in ("verify", "gate"):
        assert "author@example.com that is revoked" in cli(verb, study.run_id, *demands, status=1).stdout
    th.decide(study.run_id, "linear", sign="validator")
    assert th.verify(study.run_id, signers="signers", revoked="author.pub").signers == ("validator@example.com",)
    assert not th.gate(study.run_id, signers="signers", min_signers=2, revoked="author.pub")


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
    for command in (verify, ("gate", study.run_id), ("promote", study.run_id, "--to", "churn@prod")):
        assert "Check the path" in cli(*command, "--signers", "", status=2).stderr
        assert "Check the path" in cli(*command, "--signers", "signers", "--revoked", "", status=2).stderr
    assert "a name and then a public key" in cli(*verify, "--signers", "author.pub", status=2).stderr
    assert "--signers" in cli(*verify, "--min-signers", "2", status=2).stderr


def public(key):
    if not Path(key).exists():
        new_key(key)
    return Path(f"{key}.pub").read_text().strip()


def signer_of(key, signers, year=2024):
    (path := Path(f"by {key} in {year}")).write_text("A decision.")
    Path(f"{path}.sig").unlink(missing_ok=True)
    sign(path, key)
    return signers.signer_of(path, datetime(year, 6, 1, tzinfo=UTC))


@pytest.mark.parametrize(
    ("lines", "count"),
    [
        (["ann {a}", "bob {b}"], 2),
        (["ann {a}", "# ann {b}", "bob {b}"], 2),
        (["ann {a}", "Ann {b}"], 1),
        (['"audit,ann" {a}', "ann {b}"], 1),
        (["ann {a}", 'ann valid-before="20200101" {b}', "bob {b}"], 1),
        (["ann {a}", "ann {c}", "bob {c}", "bob {b}"], 1),
    ],
)
def test_keys_that_share_a_name_and_names_that_share_a_key_are_one_person(lines, count):
    Path("signers").write_text("\n".join(lines).format(**{key: public(key) for key in "abc"}))
    signers = Signers.read("signers")
    assert len(set(signers.people(signer_of(key, signers) for key in "ab").values())) == count


def test_a_key_that_changed_its_name_is_one_person():
    Path("signers").write_text(f'ann valid-before="20230101" {public("a")}\nbob {public("a")}')
    signers = Signers.read("signers")
    both = [signer_of("a", signers, year) for year in (2022, 2024)]
    assert [one.name for one in both] == ["ann", "bob"] and len(set(signers.people(both).values())) == 1


def test_certificates_of_one_authority_are_told_apart_by_their_names():
    Path("signers").write_text(f"*@example.com cert-authority {public('authority')}")
    for key, name in {"a": "ann", "b": "bob", "c": "ann"}.items():
        public(key)
        certify = ["ssh-keygen", "-q", "-s", "authority", "-I", key, "-n", f"{name}@example.com", f"{key}.pub"]
        subprocess.run(certify, check=True)
    signers = Signers.read("signers")
    ann, bob, laptop = map(signers.people(found := [signer_of(f"{key}-cert.pub", signers) for key in "abc"]).get, found)
    assert ann == laptop != bob


@pytest.mark.parametrize("form", ["keys", "moved line", "windows", "krl"])
def test_a_revoked_key_never_counts_whatever_date_it_claims(form):
    Path("signers").write_text(f"ann {public('a')}\nbob {public('b')}")
    text = f"# Stolen\n\n{'ann ' * (form == 'moved line')}{public('a')} laptop\n"
    Path("revoked").write_text(text, "utf-16" if form == "windows" else "utf-8")
    if form == "krl":
        subprocess.run(["ssh-keygen", "-q", "-k", "-f", "revoked", "a.pub"], check=True)
    signers = Signers.read("signers", revoked="revoked")
    assert signer_of("b", signers).name == "bob"
    with pytest.raises(NotAccepted, match="revoked"):
        signer_of("a", signers, year=2001)


def test_a_list_of_revoked_keys_may_be_empty_but_not_absent_or_without_keys():
    Path("signers").write_text(f"ann {public('a')}")
    Path("empty").touch()
    assert signer_of("a", Signers.read("signers", revoked="empty")).name == "ann"
    Path("names").write_text("ann\n")
    for signers, revoked, remedy in [("signers", "none", "path"), ("signers", "names", ".pub"), (None, "a.pub", "too")]:
        with pytest.raises(th.InputError, match=remedy):
            Signers.read(signers, revoked=revoked)
