package audit

import (
	"flag"
	"fmt"
	"os"
	"strconv"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/fixture/world"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

var screenshot = flag.String("screenshot", "", "write a picture of the page to this file")

const (
	pageTitle  = `document.getElementById("title").textContent`
	pageRows   = `document.querySelectorAll("#groups li").length`
	pageLosers = `[...document.querySelectorAll("#groups .Down")].map((badge) => badge.nextSibling.data)`
)

func TestClickingADomainShowsWhoLosesQuorum(t *testing.T) {
	// Node i is in zone i/12, and in that zone's rack i%12/4.
	var paths []string
	for i := range 36 {
		paths = append(paths, fmt.Sprintf("eu-west-1%c/r%d", 'a'+i/12, 1+i%12/4))
	}
	w := world.New(paths...)
	w.Set("orders", 0, 5, 14)
	w.Set("carts", 1, 13, 25)
	w.Set("catalogue", 9, 18, 29)
	w.Into = "platform"
	w.Set("etcd", 2, 3, 8, 16, 33)
	w.Set("zookeeper", 6, 20, 21)
	w.Set("vault", 10, 22, 30)
	w.Into = "billing"
	w.Policy(berth.Placement{Quorum: berth.QuorumAnyCopy})
	w.Set("ledger", 4, 11)[0].Labels["spilo-role"] = "master"
	w.Set("invoices", 17, 27)[0].Labels["spilo-role"] = "master"
	w.Set("reports", 35)

	b := openPage(t, mustRun(t, w, Options{}))
	b.want(pageRows, "9")
	b.click("rack r3 of zone eu-west-1b")
	b.want(pageLosers, "platform/zookeeper")
	b.click("node n0035")
	b.want(pageLosers, "billing/reports")
	b.click("reset")
	b.want(pageRows, "9")
	b.click("zone eu-west-1a")
	b.want(pageTitle, "Without zone eu-west-1a")
	b.want(pageLosers+".sort()", "billing/ledger,platform/etcd,shop/orders")
	if *screenshot != "" {
		var picture struct{ Data []byte }
		b.call("Page.captureScreenshot", nil, &picture)
		must(t, os.WriteFile(*screenshot, picture.Data, 0o600))
	}
}

func TestThePageShowsHostileTextAsText(t *testing.T) {
	const hostile = "</script><script>alert(1)</script><img src=x onerror=alert(2)><!--\"'`${alert(3)}{{.}}\u2028&amp;"
	w := world.New("a", "a", "b", "__proto__")
	w.Nodes[0].Labels[v1.LabelTopologyZone], w.Nodes[1].Labels[v1.LabelTopologyZone] = hostile, hostile
	w.Set(hostile, 0, 1, 2)
	w.Missing = map[string]string{hostile: hostile}

	b := openPage(t, mustRun(t, w, Options{}))
	b.click("zone " + hostile)
	b.want(pageTitle, "Without zone "+hostile)
	b.want(pageLosers, "shop/"+hostile)
	b.want(`document.querySelectorAll("img, script").length`, "2")
	b.want(`document.documentElement.scrollWidth <= innerWidth`, "true")
}

func TestThePageServesFiveThousandGroups(t *testing.T) {
	report := mustRun(t, world.Large(5000, 5000), Options{})
	b := openPage(t, report)
	t.Logf("loaded in %s ms", b.eval(`Math.round(performance.getEntriesByType("navigation")[0].loadEventStart)`))
	b.want(pageRows, "100")

	zone, began := report.Map.Children[1], time.Now()
	b.click(zone.Name)
	b.want(`parseInt(document.getElementById("summary").textContent.replace(",", ""))`, strconv.Itoa(zone.Down))
	t.Logf("a click took %v", time.Since(began))
	b.click("more")
	b.want(pageRows, "200")

	b.click("reset")
	b.eval(`document.getElementById("search").focus()`)
	b.call("Input.insertText", object{"text": "db4999"}, nil)
	b.want(pageRows, "1")
}
