"""Word lists. Other languages do without: a channel's commonest words weigh next to nothing."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


STOP_WORDS = _words("""
    a about above after again against all also am an and any are as at be because been before being
    below between both but by can cannot could d did do does doing done down during each else ever
    few for from further had has have having he her here hers herself him himself his how i if im in
    into is it its itself just ll m many me might more most much must my myself no nor not of off on
    once only or other our ours ourselves out over own re s same shall she should so some such t
    than that the their theirs them themselves then there these they this those through to too under
    until up us ve very was we were what whats when where which while who whom whose why will with
    would you your yours yourself yourselves
""")

SMALL_TALK = _words("""
    afternoon ah awesome bye cheers cool evening fine going good goodbye goodnight got great haha
    hahaha hello hey hi hiya hmm lmao lol lot morning nice night nope np oh ok okay perfect please
    see sorry sounds sure thank thanks thx ty welcome wow yeah yep yes yo
""")

# A message of nothing but these says nothing without the one before it.
FILLER = SMALL_TALK | _words("""
    absolutely agreed alright care definitely exactly hehe hm huh indeed kay later like mean mhm mm
    mm-hmm nah omg really right soon take talk totally true uh uh-huh um well ya yay yea yup
""")

# These are small talk only beside a greeting or thanks.
PADDING = _words("backscroll bot buddy day everybody everyone folks friend guys man mate one today")

# Stems that frame a question ("what did she say about ...") and are rarely in its answer.
FRAMING = _words("""
    ask describ discuss kind mention opinion recap rememb remind say share sort summar summaris talk
    tell think type
""")

# A stemmer only trims endings, so it cannot tell that "bought" answers "buy".
IRREGULAR = dict(
    pair.split(":")
    for pair in _words("""
        ate:eat became:become began:begin begun:begin bought:buy broke:break broken:break
        brought:bring built:build came:come caught:catch children:child chose:choose chosen:choose
        drank:drink drawn:draw drew:draw driven:drive drove:drive eaten:eat fallen:fall feet:foot
        fell:fall felt:feel flew:fly flown:fly forgot:forget forgotten:forget fought:fight
        found:find gave:give given:give goes:go gone:go got:get gotten:get grew:grow grown:grow
        heard:hear held:hold hid:hide hidden:hide hung:hang kept:keep knew:know known:know led:lead
        left:leave lent:lend lost:lose made:make meant:mean men:man met:meet paid:pay ran:run
        ridden:ride rode:ride said:say sang:sing sat:sit saw:see seen:see sent:send shot:shoot
        slept:sleep sold:sell spent:spend spoke:speak spoken:speak stole:steal stolen:steal
        stood:stand sung:sing swam:swim taken:take taught:teach thought:think threw:throw
        thrown:throw told:tell took:take understood:understand went:go woke:wake women:woman
        won:win wore:wear worn:wear written:write wrote:write
    """)
)
