"""Item models: P(correct | profile)."""

from simstudy.cdm.items.acdm import Acdm
from simstudy.cdm.items.base import ItemModel
from simstudy.cdm.items.dina import Dina
from simstudy.cdm.items.dino import Dino
from simstudy.cdm.items.gdina import Gdina
from simstudy.cdm.items.lcdm import Lcdm
from simstudy.cdm.items.llm import Llm
from simstudy.cdm.items.rdina import Rdina
from simstudy.cdm.items.rrum import Rrum

ITEM_MODELS: dict[str, type[ItemModel]] = {
    "dina": Dina,
    "rdina": Rdina,
    "dino": Dino,
    "gdina": Gdina,
    "lcdm": Lcdm,
    "acdm": Acdm,
    "llm": Llm,
    "rrum": Rrum,
}
