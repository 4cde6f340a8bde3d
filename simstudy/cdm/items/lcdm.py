from simstudy.cdm.items.gdina import Gdina
from simstudy.cdm.links import LOGIT


class Lcdm(Gdina):
    """logit P = intercept + main effects + every interaction: G-DINA in logits."""

    link = LOGIT
