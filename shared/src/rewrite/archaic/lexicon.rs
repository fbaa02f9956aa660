//! The words that the rules cannot tell by their form.

/// Whether a list of words with single spaces between them has this one.
pub fn listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|entry| entry == word)
}

/// Leaves out words that are still in use (`hence`, `whilst`), and those with a second meaning (`brake`,
/// `wherefore`).
pub fn modern_word(key: &str) -> Option<&'static str> {
    Some(match key {
        "thou" | "thee" | "ye" => "you",
        "thy" => "your",
        "thyself" => "yourself",
        "thou'lt" => "you'll",
        "thou'rt" => "you're",
        "thou'dst" => "you'd",
        "thou'st" => "you've",
        "hath" => "has",
        "hast" => "have",
        "hadst" | "haddest" => "had",
        "doth" => "does",
        "dost" => "do",
        "didst" | "diddest" => "did",
        "saith" => "says",
        "saidst" | "quoth" => "said",
        "wast" | "wert" => "were",
        "shalt" => "shall",
        "canst" | "can'st" => "can",
        "couldst" | "couldest" | "could'st" => "could",
        "shouldst" | "shouldest" | "should'st" => "should",
        "wouldst" | "wouldest" | "would'st" => "would",
        "mayst" | "mayest" | "may'st" => "may",
        "mightst" | "mightest" | "might'st" => "might",
        "oughtest" => "ought",
        "durst" => "dared",
        "spake" => "spoke",
        "sware" => "swore",
        "drave" => "drove",
        "forgat" => "forgot",
        "holpen" => "helped",
        "builded" => "built",
        "shew" => "show",
        "shews" => "shows",
        "shewed" | "shew'd" => "showed",
        "shewn" => "shown",
        "shewing" => "showing",
        "yclept" => "called",
        "methinks" => "I think",
        "methought" => "I thought",
        "meseems" | "meseemeth" => "it seems to me",
        "unto" => "to",
        "ere" => "before",
        "betwixt" | "'twixt" => "between",
        "'neath" => "beneath",
        "'gainst" => "against",
        "'mongst" | "'mong" => "among",
        "'midst" => "amid",
        "whence" => "from where",
        "thence" => "from there",
        "whither" => "where",
        "hither" => "here",
        "thither" => "there",
        "whithersoever" | "wheresoever" | "where'er" | "wheresoe'er" => "wherever",
        "whensoever" | "whene'er" => "whenever",
        "whoso" | "whosoever" | "whoe'er" => "whoever",
        "whomsoever" => "whomever",
        "whate'er" | "whatsoe'er" => "whatever",
        "howbeit" | "howe'er" | "howsoever" => "however",
        "oft" | "ofttimes" => "often",
        "aforetime" | "erst" => "formerly",
        "erelong" | "eftsoons" => "soon",
        "peradventure" | "perchance" | "mayhap" | "haply" => "perhaps",
        "verily" => "truly",
        "forsooth" | "certes" => "indeed",
        "prithee" => "please",
        "natheless" | "nathless" => "nevertheless",
        "alway" => "always",
        "aught" => "anything",
        "enow" => "enough",
        "kine" => "cattle",
        "raiment" => "clothing",
        "eyne" => "eyes",
        "burthen" => "burden",
        "burthens" => "burdens",
        "murther" => "murder",
        "ensample" => "example",
        "eventide" => "evening",
        "astonied" => "astonished",
        "athirst" => "thirsty",
        "'tis" => "it is",
        "'twas" => "it was",
        "'twere" => "it were",
        "'twill" => "it will",
        "'twould" => "it would",
        "is't" => "is it",
        "o'er" => "over",
        "e'er" => "ever",
        "ne'er" => "never",
        "e'en" | "ev'n" => "even",
        "ta'en" => "taken",
        "ev'ry" => "every",
        "heav'n" => "heaven",
        "heav'ns" => "heavens",
        "heav'nly" => "heavenly",
        "giv'n" => "given",
        "driv'n" => "driven",
        "fall'n" => "fallen",
        "sev'n" => "seven",
        "pow'r" => "power",
        "pow'rs" => "powers",
        "flow'r" => "flower",
        "flow'rs" => "flowers",
        "tow'r" => "tower",
        "tow'rs" => "towers",
        "wand'ring" => "wandering",
        "wond'rous" => "wondrous",
        _ => return None,
    })
}

/// Common verbs. None makes another word with `-est`, as `earn`, `dive` and `long` do.
pub const VERBS: &str = "\
    abide accept accomplish ail aim answer appear arise ask awake bear beat become beget begin behold \
    believe belong bend bestow bid bind bless blow boast break breathe bring build burn buy call care \
    carry cast cause change choose claim cling clothe come comfort command condemn confess consider count \
    cover crave create cry dare deal declare delight deliver deny depart desire despise destroy die do \
    draw dream drink drive dwell eat end endure enjoy enter fail fall fear feed feel fight fill find flee \
    flow fly follow forget forgive forsake gather gaze get give go grant grieve grow guard guide hang hate \
    heal hear help hide hold hope judge keep kill know labour lack laugh lay lead learn leave lend lie \
    lift live look lose love make meet mock mourn move need obey offer open owe pass pay perceive please \
    possess pour praise pray preach promise prove put raise reach read receive refuse regard reign rejoice \
    remain remember require rest restore restrain return ride rise rule run save say see seek seem sell \
    send serve set shine show sin sing sit slay sleep smile smite sow speak spend spread stand stay \
    stretch strike strive suffer swear take talk taste teach tell think throw touch tread trouble trust \
    try turn understand uphold visit vouchsafe wait wake walk wander want wash watch wear weep win wish \
    work worship write";

pub const PAST_TENSES: &str = "\
    became began brought came drew found gave heard knew made saw sent sought spoke stood taught thought \
    told took went";

/// Words after which `thine` stands alone.
pub const NOT_NOUNS: &str = "\
    a again alone also am among an and are as at be but by can for from had has hath have he her \
    here his how i if in indeed into is it may my no nor not o of oh on or our shall so than that the \
    they this thou thy to unto up upon was we were what when which who will with";

/// Words whose `'d` is `would` or `had`.
pub const TAKE_WOULD: &str = "\
    boy brother dad father girl guy how it kid man mom mother mum sister that they this thou what when \
    which why you";
