import sys

import bpy
import pytest

import clarion


@pytest.fixture
def trust(extension, scene):
    paths = bpy.context.preferences.filepaths
    before, paths.use_scripts_auto_execute = paths.use_scripts_auto_execute, False
    yield extension.simulating.trust
    paths.use_scripts_auto_execute = before
    extension.simulating.trust.note_loaded([])


def test_a_strangers_source_waits_until_it_is_allowed_once(trust):
    trust.note_loaded(["return p * 11;"])
    for _ in range(2):
        assert trust.waiting()
        with pytest.raises(clarion.ArgumentError, match="trust"):
            trust.require("return p * 11;")
    trust.allow()
    trust.require("return p * 11;")
    trust.note_loaded(["return p * 11;"])
    assert not trust.waiting()


def test_ones_own_source_reopens_without_asking(trust):
    trust.require("return p * 12;")
    trust.note_loaded(["return p * 12;"])
    assert not trust.waiting()


@pytest.mark.parametrize(
    ("auto_run", "words", "waits"),
    [
        (True, [], False),
        (False, ["-y"], False),
        (False, ["--enable-autoexec"], False),
        (True, ["-Y"], True),
        (False, ["--", "-y"], True),
    ],
)
def test_blenders_own_consent_counts(trust, monkeypatch, auto_run, words, waits):
    bpy.context.preferences.filepaths.use_scripts_auto_execute = auto_run
    monkeypatch.setattr(sys, "argv", ["blender", *words])
    trust.note_loaded(["return p * 13;"])
    assert trust.waiting() == waits


def test_auto_run_leaves_out_its_excluded_folders(trust, tmp_path):
    preferences = bpy.context.preferences
    preferences.filepaths.use_scripts_auto_execute = True
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "download.blend"))
    trust.note_loaded(["return p * 14;"])
    excluded = preferences.autoexec_paths.new()
    excluded.path = str(tmp_path)
    waits = trust.waiting()
    preferences.autoexec_paths.remove(excluded)
    assert waits and not trust.waiting()
