from simstudy.cdm.items.acdm import Acdm
from simstudy.cdm.links import LOGIT


class Llm(Acdm):
    """logit P = intercept + main effects."""

    link = LOGIT
