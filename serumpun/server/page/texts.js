// All that the page says, in Indonesian and in English.

const TEXTS = {
  otherLanguage: ["English", "Indonesia"],
  from: ["Dari", "From"],
  into: ["ke", "into"],
  detect: ["Kenali otomatis", "Detect"],
  pasteHere: ["Tempel teks di sini, atau seret dokumen ke halaman ini.", "Paste text here, or drop a document on this page."],
  translate: ["Terjemahkan", "Translate"],
  chooseFile: ["Pilih dokumen…", "Choose a document…"],
  earlier: ["Lanjutkan pekerjaan", "Go on with your work"],
  remove: ["Hapus", "Remove"],
  reallyRemove: [
    "Hapus “{0}” beserta ketikan di dalamnya? Yang sudah dipelajari model tetap tersimpan.",
    "Remove “{0}” and what was typed in it? What the model has learnt stays.",
  ],
  count: ["{0} dari {1} disetujui", "{0} of {1} confirmed"],
  progress: ["Kemajuan", "Progress"],
  nextOpen: ["Lanjutkan", "Continue"],
  allDone: ["Semua kalimat sudah disetujui.", "Every sentence is confirmed."],
  copy: ["Salin", "Copy"],
  copied: ["Terjemahan sudah disalin.", "The translation is copied."],
  preparing: ["Menyiapkan terjemahan…", "Preparing the translation…"],
  download: ["Unduh", "Download"],
  help: [
    "Perbaiki draf, lalu setujui. Model belajar dari setiap kalimat yang disetujui. Kata yang ditandai diragukan, tetapi kata lain pun bisa salah.",
    "Correct a draft, then confirm it. The model learns each sentence that you confirm. Marked words are doubtful, but others can be wrong too.",
  ],
  keyConfirm: ["setujui", "confirm"],
  keyDoubtful: ["kata yang diragukan", "doubtful word"],
  keyAlternative: ["pilihan lain untuknya", "its alternatives"],
  keySkip: ["lewati", "skip"],
  keyGlossary: ["glosarium", "glossary"],
  keyUndo: ["batalkan persetujuan", "undo a confirmation"],
  skipped: ["Tidak diterjemahkan: {0}.", "Not translated: {0}."],
  translationOf: ["Terjemahan kalimat {0}", "Translation of sentence {0}"],
  alternatives: ["Pilihan lain", "Alternatives"],
  confirm: ["Setujui", "Confirm"],
  undo: ["Batalkan persetujuan", "Undo confirmation"],
  reset: ["Kembali ke draf", "Back to the draft"],
  glossary: ["Glosarium…", "Glossary…"],
  confirmed: ["✓ disetujui", "✓ confirmed"],
  edited: ["diubah", "edited"],
  improved: ["draf baru", "new draft"],
  memory: ["dari memori", "from memory"],
  copiedOver: ["disalin", "copied"],
  glossaryTitle: ["Tambahkan ke glosarium", "Add to the glossary"],
  glossaryHelp: [
    "Istilah ini akan selalu diterjemahkan demikian. Isi keduanya sama agar tidak pernah diterjemahkan.",
    "This term will always be translated so. Make the two the same, and it is never translated.",
  ],
  add: ["Tambahkan", "Add"],
  cancel: ["Batal", "Cancel"],
  added: ["Masuk glosarium: {0} → {1}", "In the glossary: {0} → {1}"],
  takeBack: ["Batalkan", "Undo"],
  keyTitle: ["Kunci", "Key"],
  keyHelp: ["Tanyakan kepada orang yang menjalankan server ini.", "Ask the person who runs this server."],
  keyWrong: ["Kunci itu salah. Coba lagi.", "That key is wrong. Try again."],
  enter: ["Masuk", "Enter"],
  noServer: ["Server tidak menjawab.", "The server does not answer."],
  waiting: [
    "{0} Ketikan Anda tersimpan di peramban ini, dan akan dikirim begitu bisa.",
    "{0} What you type is kept in this browser, and will be sent as soon as it can be.",
  ],
  isEmpty: ["Ketik terjemahannya dahulu.", "Type the translation first."],
  noText: ["Tempel teks atau pilih dokumen dahulu.", "Paste some text or choose a document first."],
  tooLarge: ["{0} lebih besar dari {1} MB. Pecahlah dahulu.", "{0} is larger than {1} MB. Split it."],
  otherFormat: ["{0} tidak dapat diterjemahkan. Simpan sebagai: {1}", "{0} cannot be translated. Save it as one of: {1}"],
};
const LANGUAGES = ["id", "en"];

let language = localStorage.getItem("language") ?? (navigator.language.startsWith("en") ? "en" : "id");

export function say(name, ...values) {
  return TEXTS[name][LANGUAGES.indexOf(language)].replace(/\{(\d)\}/g, (_, place) => values[place]);
}

/** The browser's name for a language, if it has one. */
export function languageName({ code, name }) {
  try {
    return new Intl.DisplayNames(language, { type: "language", fallback: "none" }).of(code) ?? name;
  } catch {
    return name; // a label of the user's own
  }
}

export function switchLanguage() {
  language = LANGUAGES.find((other) => other !== language);
  localStorage.setItem("language", language);
}

export function showTexts() {
  document.documentElement.lang = language;
  for (const element of document.querySelectorAll("[data-text]")) element.textContent = say(element.dataset.text);
  for (const element of document.querySelectorAll("[data-label]")) element.ariaLabel = say(element.dataset.label);
  for (const element of document.querySelectorAll("[data-placeholder]")) element.placeholder = say(element.dataset.placeholder);
}
