"""The scene file that shows a mesh as its preview does, so that changes to a preview can be saved."""

from __future__ import annotations

import numpy as np

from clarion.geometry import Mesh
from clarion.records import settings
from clarion.scene._editor import toml_text
from clarion.scene._editor.tidy import tidied
from clarion.scene._file.document import Table
from clarion.scene._file.mesh_preview import SETTINGS
from clarion.scene._file.scene import Scene


def preview_text(scene: Scene) -> str:
    text = "# A mesh on a floor.\n"
    for name, value in SETTINGS.items():
        text = (toml_text.add_table if isinstance(value, dict) else toml_text.set_value)(text, (name,), value)
    for index, solid in enumerate(entry.record for entry in scene._solids):
        table: Table = {"type": solid.kind}
        for name, field in settings(type(solid)).items():
            value = getattr(solid, name)
            if isinstance(value, Mesh):
                table |= {name: scene.path.name, "size": 1} | ({"up": scene._up} if scene._up else {})
            elif value is not None and value != field.check(field.default):
                table[name] = np.round(value, 6).tolist() if name == "position" else tidied(value, value, field)
        text = toml_text.add_table(text, ("solids", index), table)
    return text
