"""The parameters of the pages on single events."""

from typing import Annotated, ClassVar, Literal

from gwforecast.settings.base import Settings, parameter
from gwforecast.settings.common import NetworkName, NoiseCurveName


class EventErrorSettings(Settings):
    """The S/N and Fisher errors of every merger in a table."""

    notebook: ClassVar[str] = "bbh/event_errors"

    events: Annotated[str | None, parameter("A table of mergers; the book's examples if none", file=True)] = (
        None
    )
    engine: Annotated[
        Literal["lal", "gwfish"], parameter("lal is built in; gwfish needs GWFish and is far slower")
    ] = "lal"
    network: NetworkName = "ET-D"
    noise_curve: NoiseCurveName = None
    cores: Annotated[
        int, parameter("Processes that share the events", ge=1, le=256, affects_result=False)
    ] = 2


class ErrorCalibrationSettings(Settings):
    """The mock measurement's widths beside the Fisher errors that calibrate them."""

    notebook: ClassVar[str] = "bbh/error_calibration"

    network: NetworkName = "ET-D"
    noise_curve: NoiseCurveName = None
