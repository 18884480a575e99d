"""The dependencies, without onnxruntime when memskill is being installed on a Linux with musl, such as Alpine.

onnxruntime has no build there, and no marker can tell that system from another Linux. memskill works by keywords.
"""

import sysconfig
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface


class Dependencies(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        is_musl = "musl" in (sysconfig.get_config_var("HOST_GNU_TYPE") or "")
        wanted = self.config["dependencies"]
        metadata["dependencies"] = [each for each in wanted if not (is_musl and each.startswith("onnxruntime"))]
