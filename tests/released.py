"""Models with random weights in each released layout, written by the libraries that the releases come from."""

import io
import json
import shutil
from argparse import Namespace

import sentencepiece
import torch
import transformers
from fairseq.data import Dictionary
from fairseq.models.bart.model import BARTModel, mbart_large_architecture
from models import randomise
from transformers.models.nllb.tokenization_nllb import FAIRSEQ_LANGUAGE_CODES as NLLB_CODES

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


def _both_sides(shape):
    return {
        f"{side}_{name}": shape[key]
        for side in ("encoder", "decoder")
        for name, key in (("layers", "layers"), ("ffn_dim", "ffn"), ("attention_heads", "heads"))
    }


def transformers_model(folder, subwords, family, shape=TINY, initialise=randomise):
    """`family` is indobart, mbart50 or mmt."""
    pieces = len(sentencepiece.SentencePieceProcessor(model_proto=subwords))
    config = transformers.MBartConfig(
        vocab_size=pieces + (4 if family == "indobart" else 54),
        d_model=shape["width"],
        scale_embedding=family != "indobart",
        activation_function="relu" if family == "mmt" else "gelu",
        **_both_sides(shape),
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


def nllb_subwords(text_file, size=300):
    """BPE without byte fallback. Like the real one, it lacks typographic marks."""
    model = io.BytesIO()
    options = {"model_type": "bpe", "character_coverage": 1.0, "minloglevel": 2}
    sentencepiece.SentencePieceTrainer.train(input=text_file, model_writer=model, vocab_size=size, **options)
    return model.getvalue()


def _m2m_model(folder, rows, shape, initialise):
    config = transformers.M2M100Config(vocab_size=rows, d_model=shape["width"], **_both_sides(shape))
    model = initialise(transformers.M2M100ForConditionalGeneration(config))
    config.save_pretrained(folder)
    torch.save(model.state_dict(), folder / "pytorch_model.bin")
    return model


def nllb_model(folder, subwords, shape=TINY, initialise=randomise):
    """After the pieces come 202 tags, the mask and two spare rows."""
    pieces = len(sentencepiece.SentencePieceProcessor(model_proto=subwords)) + 1
    model = _m2m_model(folder, pieces + len(NLLB_CODES) + 3, shape, initialise)
    (folder / "sentencepiece.bpe.model").write_bytes(subwords)
    (folder / "tokenizer_config.json").write_text(json.dumps({"tokenizer_class": "NllbTokenizer"}))
    (folder / "special_tokens_map.json").write_text(json.dumps({"additional_special_tokens": NLLB_CODES}))
    return model


def m2m100_model(folder, tokenizer_folder):
    """Around the files of a real tokeniser."""
    shutil.copytree(tokenizer_folder, folder, copy_function=shutil.copyfile)
    folder.chmod(0o755)
    return _m2m_model(folder, json.loads((folder / "config.json").read_text())["vocab_size"], TINY, randomise)


def encoder_model(folder, subwords, kind):
    """`kind` is xlm-roberta, saved with its pre-training head, or bert, as the multilingual MiniLM is."""
    pieces = len(sentencepiece.SentencePieceProcessor(model_proto=subwords)) + 1
    sizes = {"hidden_size": 32, "intermediate_size": 48, "num_attention_heads": 4, "num_hidden_layers": 4}
    if kind == "bert":
        model = transformers.BertModel(transformers.BertConfig(vocab_size=pieces + 36, **sizes))
    else:
        config = transformers.XLMRobertaConfig(vocab_size=pieces + 1, layer_norm_eps=1e-5, **sizes)
        model = transformers.XLMRobertaForMaskedLM(config)
    randomise(model).save_pretrained(folder)
    (folder / "sentencepiece.bpe.model").write_bytes(subwords)
    return model.base_model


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
