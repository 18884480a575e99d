"""Word lists that tell a subject from the language around it."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Grammar and courtesy: never evidence that a prompt is about an entry.
STOP = _words("""
    a about above actually after again against ago ah all almost along already also although always am among an and
    another any anybody anyone anything anyway are around as at be because been before being below between both btw
    but by can cannot could did do does doing done down during each either else enough etc even ever every everyone
    everything few for from further had has have having he hello her here hers herself hey hi him himself his hmm how
    however i if im in instead into is it its itself just kindly let lets may maybe me might mine more most much must
    my myself neither no nope nor not nothing now of off oh ok okay on once only onto or other others otherwise our
    ours ourselves out over own per perhaps please pls quite rather really same shall she should since so some
    somebody somehow someone something sorry still such sure than thank thanks that the their theirs them themselves
    then there these they this those though through thus thx to too toward towards under unless until up upon us very
    via vs was we well were what whatever when whenever where whether which while who whom whose why will with within
    without would wow yeah yep yes yet you your yours yourself
""")

# Words that most requests to a coding agent contain. A small vault cannot learn that they are common.
COMMON = _words("""
    able add ahead allow answer appear apply ask awesome back bad best better big bit call carry case change check
    code come continue cool correct create current different easy end example excellent exist explain file find fine
    finish first fix follow function get give go good great happen help idea implement include issue keep kind know
    last later like line little long look lot love make many mean method move name need never new next nice old one
    part perfect place possible prefer problem proceed project put question ready remove right run say see seem set
    show simple small sound start stop stuff take tell test thing think time today try turn two understand update use
    value wait want way work write wrong
    app argument class data default dependency error fail input option output parameter result return variable
    fast faster redo undo
""")

# Chinese and Japanese grammar, which has no spaces around it. A run of characters is cut at these.
CJK_GRAMMAR = (
    "为什么|為什麼|怎么样|怎麼樣|怎么办|怎麼辦|怎么|怎麼|怎样|怎樣|如何|什么|什麼|哪个|哪個|哪里|哪裡|我们|我們|你们|你們|"
    "请问|請問|帮我|幫我|一下|应该|應該|可以|是否|这个|這個|那个|那個|谢谢|謝謝|继续|繼續|[的了吗嗎呢吧是我你和]|"
    "ありがとうございます|ありがとう|ください|どうやって|どうすれば|について|でしょうか|ですか|ますか|です|ます|なぜ|"
    "(?<![ぁ-ゖ])[ぁ-ゖ]{1,2}(?![ぁ-ゖ])"
)
