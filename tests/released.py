"""Models with random weights in each released layout, written by the libraries that the releases come from."""

import io
import json
from argparse import Namespace

import sentencepiece
import torch
import transformers
from fairseq.data import Dictionary
from fairseq.models.bart.model import BARTModel, mbart_large_architecture
from models import randomise

MBART50_CODES = (
    "ar_AR cs_CZ de_DE en_XX es_XX et_EE fi_FI fr_XX gu_IN hi_IN it_IT ja_XX kk_KZ ko_KR lt_LT lv_LV my_MM ne_NP "
    "nl_XX ro_RO ru_RU si_LK tr_TR vi_VN zh_CN af_ZA az_AZ bn_IN fa_IR he_IL hr_HR id_ID ka_GE km_KH mk_MK ml_IN "
    "mn_MN mr_IN pl_PL ps_AF pt_XX sv_SE sw_KE ta_IN te_IN th_TH tl_XX uk_UA ur_PK xh_ZA gl_ES sl_SI"
).split()
TINY = {"width": 32, "ffn": 48, "heads": 4, "layers": 2}


def subword_model(text_file, indobart, size=None):
    model = io.BytesIO()
    options = {"model_type": "bpe", "bos_id": 0, "pad_id": 1, "eos_id": 2, "unk_id": 3, "byte_fallback": True}
    sentencepiece.SentencePieceTrainer.train(
        input=text_file,
        model_writer=model,
        vocab_size=size or (600 if indobart else 200),
        minloglevel=2,
        **(options if indobart else {}),
    )
    return model.getvalue()


def transformers_model(folder, subwords, family, shape=TINY, initialise=randomise):
    """`family` is indobart, mbart50 or mmt."""
    pieces = len(sentencepiece.SentencePieceProcessor(model_proto=subwords))
    sides = {
        f"{side}_{name}": shape[key]
        for side in ("encoder", "decoder")
        for name, key in (("layers", "layers"), ("ffn_dim", "ffn"), ("attention_heads", "heads"))
    }
    config = transformers.MBartConfig(
        vocab_size=pieces + (4 if family == "indobart" else 54),
        d_model=shape["width"],
        scale_embedding=family != "indobart",
        activation_function="relu" if family == "mmt" else "gelu",
        **sides,
    )
    model = initialise(transformers.MBartForConditionalGeneration(config))
    if family == "mmt":
        model.save_pretrained(folder)
    else:
        config.save_pretrained(folder)
        torch.save(model.state_dict(), folder / "pytorch_model.bin")
    (folder / "sentencepiece.bpe.model").write_bytes(subwords)
    tokenizer = {"tokenizer_class": "MBart50Tokenizer", "additional_special_tokens": MBART50_CODES}
    if family == "indobart":
        tokenizer = {"tokenizer_class": "IndoNLGTokenizer"}
        leftovers = {"normalize_before": False, "add_final_layer_norm": False}
        (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | leftovers))
    (folder / "tokenizer_config.json").write_text(json.dumps(tokenizer))
    return model


def fairseq_model(folder, subwords, mask_row):
    folder.mkdir()
    processor, dictionary = sentencepiece.SentencePieceProcessor(model_proto=subwords), Dictionary()
    for index in range(3, len(processor)):
        dictionary.add_symbol(processor.id_to_piece(index))
    dictionary.save(str(folder / "dict.id_ID.txt"))
    for symbol in [*(f"[{code}]" for code in MBART50_CODES), *(["<mask>"] if mask_row else [])]:
        dictionary.add_symbol(symbol)
    args = Namespace(langs=",".join(MBART50_CODES), task="multilingual_denoising")
    for side in ("encoder", "decoder"):
        sizes = {"embed_dim": 32, "ffn_embed_dim": 48, "attention_heads": 4, "layers": 2, "normalize_before": True}
        vars(args).update({f"{side}_{name}": value for name, value in sizes.items()})
    mbart_large_architecture(args)
    model = randomise(
        BARTModel.build_model(args, Namespace(source_dictionary=dictionary, target_dictionary=dictionary))
    )
    torch.save({"args": args, "model": model.state_dict()}, folder / "model.pt", _use_new_zipfile_serialization=False)
    (folder / "sentence.bpe.model").write_bytes(subwords)
    (folder / "ML50_langs.txt").write_text("\n".join(MBART50_CODES) + "\n")
    return model
