"""What to decompose with. Kept apart from the kernels, so that naming a method does not load numba."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Method = Literal["vmd", "emd", "eemd", "ceemdan"]
Engine = Literal["native", "reference"]

MIN_SAMPLES = 4
MAX_MAGNITUDE = 1e12
DEFAULT_MAX_GAP_HOURS = 72


class DecompositionSpec(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    method: Method
    modes: int = Field(5, ge=1, le=20, description="The EMD family pads with zero rows if it finds fewer.")
    alpha: float = Field(2000, gt=0, le=1e6, description="VMD's bandwidth penalty, on vmdpy's scale.")
    tau: float = Field(0, ge=0, le=2, description="VMD's dual ascent step; 0 leaves noise in the residual.")
    tolerance: float = Field(1e-7, gt=0, description="VMD stops when the modes change by less than this.")
    trials: int = Field(100, ge=1, le=1000, description="Noisy copies that EEMD and CEEMDAN average.")
    seed: int = Field(0, ge=0, lt=2**32, description="Fixes the noise of EEMD and CEEMDAN.")
    engine: Engine = Field("native", description="`reference` runs vmdpy or PyEMD.")

    @property
    def components(self) -> int:
        """The modes and the residual."""
        return self.modes + 1

    @property
    def passes(self) -> int:
        """How many times each sample is decomposed."""
        return self.trials if self.method in ("eemd", "ceemdan") else 1
