import sys
import uuid
from unittest import mock

import bpy
import pytest
from stage import added, at, marked, point_emitter, text

import clarion
from clarion import particles
from clarion.particles.inspection import UserCode, code_settings
from clarion.records import kinds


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


def _holders(system):
    force = marked("force", bpy.ops.object.empty_add).clarion.force
    own = system.clarion
    return {"flow": own.flow, "force": force, "rules": added(own.rules), "pair_rules": added(own.pair_rules)}


@pytest.mark.parametrize("in_a_text", [False, True])
@pytest.mark.parametrize("holder", ["flow", "force", "rules", "pair_rules"])
def test_every_place_for_code_in_a_strangers_file_waits(trust, monkeypatch, tmp_path, holder, in_a_text):
    records = {"flow": particles.Flow, "force": particles.CustomForce}
    records |= {"rules": particles.Rule, "pair_rules": particles.PairRule}
    assert set(records.values()) == set(kinds(UserCode).values())
    monkeypatch.setattr(particles, "System", mock.Mock(side_effect=clarion.ArgumentError("it was built")))
    for setting in code_settings(records[holder]):
        bpy.ops.wm.read_homefile(use_empty=True)
        system = marked("system", settings={"model": "flow" if holder == "flow" else "ballistic", "frame_start": 5})
        group, code = _holders(system)[holder], f"// {uuid.uuid4()}"
        if in_a_text:
            setattr(group, "text" if setting == "source" else f"{setting}_text", text("code", code))
        else:
            setattr(group, setting, code)
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "download.blend"))
        bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "download.blend"))
        system = bpy.data.objects["system"]
        at(system, 5)
        assert system.clarion.problem == trust.REFUSAL, setting
        with bpy.context.temp_override(object=system):
            bpy.ops.clarion.allow_flows()
        assert system.clarion.problem == "it was built"


def test_code_that_is_not_in_use_at_first_waits_too(trust, tmp_path):
    point_emitter(burst=1)
    system = marked("system")
    added(system.clarion.rules, on_step=f"// {uuid.uuid4()}", mute=True)
    text("spare", f"// {uuid.uuid4()}")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "download.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "download.blend"))
    system = bpy.data.objects["system"]
    assert len(at(system, 2)) == 1
    rule = system.clarion.rules[0]
    rule.mute = False
    assert len(at(system, 3)) == 0 and system.clarion.problem == trust.REFUSAL
    rule.on_step_text = bpy.data.texts["spare"]
    assert len(at(system, 4)) == 0 and system.clarion.problem == trust.REFUSAL


def test_all_new_code_waits_if_a_files_code_cannot_be_listed(trust):
    trust.require("return p * 15;")
    with pytest.raises(UnicodeDecodeError):
        trust.note_loaded(each.decode() for each in (b"\xff", b"return p * 16;"))
    trust.require("return p * 15;")
    with pytest.raises(clarion.ArgumentError, match="trust"):
        trust.require("return p * 16;")
    trust.allow()
    trust.require("return p * 16;")


@pytest.mark.parametrize("way", ["append", "link"])
def test_code_from_another_file_waits_each_time(trust, monkeypatch, tmp_path, way):
    monkeypatch.setattr(particles, "System", mock.Mock(side_effect=clarion.ArgumentError("it was built")))
    for name in "first", "second":
        system = marked("system", settings={"frame_start": 5})
        system.name = name
        added(system.clarion.rules, on_step=f"// {uuid.uuid4()}")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "download.blend"))
    bpy.ops.wm.read_homefile(use_empty=True)
    for name in "first", "second":
        bpy.context.scene.frame_set(1)
        getattr(bpy.ops.wm, way)(directory=f"{tmp_path}/download.blend/Object/", filename=name)
        bpy.context.scene.frame_set(5)
        system = bpy.data.objects[name]
        assert system.clarion.problem == trust.REFUSAL
        with bpy.context.temp_override(object=system):
            bpy.ops.clarion.allow_flows()
        assert system.clarion.problem == "it was built"
