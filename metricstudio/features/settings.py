"""How images become vectors."""

from dataclasses import dataclass

from metricstudio.core.options import AUTO, check_options, option


@dataclass(frozen=True)
class FeatureSettings:
    name: str = option(AUTO, str, "Descriptor", "How each image becomes a vector.", choices=("pixels",))
    size: int | str = option(
        AUTO,
        int,
        "Image size",
        "Scale images so that their longer side has this many pixels.",
        low=4,
        high=1024,
    )

    def __post_init__(self) -> None:
        check_options(self)
